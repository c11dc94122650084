"""KAI Scheduler: queues, fair share and gangs."""
