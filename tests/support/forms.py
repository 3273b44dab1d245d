"""Submitting a page's form as a browser does."""

import html
import re


def read_hidden_fields(client, page_path, action):
    """The hidden fields of the first form on `page_path` that posts to `action`."""
    page = client.get(page_path).text
    form = re.search(rf'<form[^>]* action="{re.escape(action)}".*?</form>', page, re.DOTALL)[0]
    fields = re.findall(r'<input type="hidden" name="([^"]*)" value="([^"]*)"', form)
    return {name: html.unescape(value) for name, value in fields}
