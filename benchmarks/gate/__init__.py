"""How often the review accepts faked work and returns honest work, on real libraries. See docs/review.md."""
