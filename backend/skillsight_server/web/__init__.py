"""HTTP code shared by the pages and the API: access policies, middleware and error handlers."""
