"""What a review finds, and what that means."""
