"""Page numbers of paginated lists."""

import math


def clamp_page(page: int, total_count: int, page_size: int) -> tuple[int, int]:
    """`page` limited to the last page, and the page count. An empty list has one page."""
    page_count = max(math.ceil(total_count / page_size), 1)
    return min(page, page_count), page_count
