"""Concurrency on anyio alone: one actor per task, their timers, and the queue of reviews."""
