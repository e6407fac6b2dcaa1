"""The one look at the data, and the encoders that turn rows into visible units and back."""
