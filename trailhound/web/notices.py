"""The notices of a page that was read, but may have more content than was stored."""

NEEDS_SCRIPTS = "needs_scripts"
UNUSED_LOAD_MORE = "unused_load_more"
UNUSED_SCROLL = "unused_scroll"
REQUEST_FAILED = "request_failed"
REQUEST_PRIVATE = "request_private_address"
REQUEST_ROBOTS = "request_robots"
STILL_LOADING = "still_loading"
ACTION_LIMIT = "action_limit"
ACTION_TIMEOUT = "action_timeout"
ACTION_SIZE = "action_size"
ACTION_LINK = "action_link"

NOTICE_MESSAGES = {
    NEEDS_SCRIPTS: "A script probably draws content that was not read; set fetch.render to 'auto'.",
    UNUSED_LOAD_MORE: (
        'It has a "load more" button, which was not clicked; '
        'add {"click": SELECTOR, "repeat": true} to fetch.actions.'
    ),
    UNUSED_SCROLL: 'It seems to load more when it is scrolled; add {"scroll": true} to fetch.actions.',
    REQUEST_FAILED: "A request by its scripts failed, but the page looks complete.",
    REQUEST_PRIVATE: (
        "Its scripts were refused an address that is not public, but the page looks complete; "
        "TRAILHOUND_ALLOW_PRIVATE allows such addresses."
    ),
    REQUEST_ROBOTS: (
        "A robots.txt forbids a request by its scripts, but the page looks complete; fetch.robots sets that."
    ),
    STILL_LOADING: (
        "A part of it was still loading or growing when it was read; "
        "raise fetch.timeout, or add a wait_for to fetch.actions."
    ),
    ACTION_LIMIT: "An action reached its limit, and the page may have more; raise `limit` in fetch.actions.",
    ACTION_TIMEOUT: "Its actions were stopped after 10 times fetch.timeout; raise that to read more.",
    ACTION_SIZE: "Its actions were stopped when the page reached half of the size limit for a body.",
    ACTION_LINK: (
        "A click leads to another URL, which is treated as a link of the page; "
        "set follow to 'all' to read every such page."
    ),
}
