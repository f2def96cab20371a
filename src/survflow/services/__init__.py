"""Where state lives, and the processes that survflow starts and stops by itself."""
