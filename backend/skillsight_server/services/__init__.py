"""The application logic that the pages and the JSON API share. Services do not depend on HTTP."""
