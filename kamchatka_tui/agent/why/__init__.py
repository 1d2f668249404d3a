"""`/why`: finding, by experiment, the items without which the model stops saying something."""
