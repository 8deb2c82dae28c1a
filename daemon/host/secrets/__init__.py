"""The person's secrets: telling them from other text, knowing which a run can meet, and hiding them."""
