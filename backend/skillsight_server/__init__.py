"""The web application: its database models, services, job queue, pages and JSON API."""
