"""Local servers that the product starts and stops."""
