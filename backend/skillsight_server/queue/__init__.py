"""The job queue, whose state is the jobs table. `skillsight_worker` runs the jobs.

enqueueing   enqueues and cancels jobs, and reports their progress
claims       a job's state transitions: claim, heartbeat, completion and recovery
broker       notifies Celery workers through Redis
"""
