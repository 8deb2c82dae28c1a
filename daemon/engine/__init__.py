"""A job goes in and a result comes out. The engine knows neither the journal nor the user's repository."""
