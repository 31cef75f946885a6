"""When to stop. Each rule has its proof in docs/guarantees.md."""
