"""The tools that the model can call, and the rules on when it may."""
