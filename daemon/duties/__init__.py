"""What the daemon does in the background. Each module has `async def run(app)`, which is started with the daemon."""
