"""What is known of the means before any reward."""
