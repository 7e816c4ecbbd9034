"""What `lab run` shows in the terminal. All of it is read from rows."""
