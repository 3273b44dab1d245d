"""Runs queued jobs outside the web process.

pool          the entry point of `skillsight worker`
celery_app    a worker that Redis notifies
embedded      a worker that polls the jobs table
supervisor    owns a worker's job runners, and recovers stale jobs
job_runner    runs one queue's jobs in sequence, within the time and memory limits
job_process   the child process of a job runner
execution     runs one claimed job, and commits its outcome
registry      the task function of each job kind
tasks         the task functions
"""
