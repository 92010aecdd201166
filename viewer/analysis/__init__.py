"""What runs mean. Pure functions of the model: no files, no Qt."""
