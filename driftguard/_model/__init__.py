"""The model at run time: its states, its file, and the look-up of a risk."""
