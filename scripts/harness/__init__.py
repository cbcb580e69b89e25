"""What both the scripts and the tests use to drive the product. It does not need pytest."""
