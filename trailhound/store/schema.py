"""The store's tables. A change to a table, column or index needs a step in `migrations`.

Every `crawl` column holds a `crawls.number`. A `number` column is an auto-incremented key, which gives the
order of insertion. `Session.insert` relies on the order of the columns.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()


def _make_number_column() -> Column[Any]:
    return Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _make_counter_column(name: str) -> Column[Any]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _make_key_column(name: str) -> Column[Any]:
    return Column(name, Integer if name == "crawl" else Text, primary_key=True)


def _make_crawl_column() -> Column[Any]:
    return Column("crawl", Integer, nullable=False)


# One row: the store's format version and unique id.
about = Table("about", metadata, Column("format", Integer), Column("identity", Text))

crawls = Table(
    "crawls",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("spec", Text, comment="JSON, with the first seed only. Null until the first start."),
    _make_counter_column("guarded"),  # 1 if the address guard also applies to the seeds.
    _make_counter_column("start"),  # The fencing token, incremented by each start.
    Column("opened_by", Text),  # The workflow run and activity attempt of the latest start.
    _make_counter_column("checkpoint"),  # The number of the current checkpoint.
    _make_counter_column("pieces"),  # The number of chunks in the current checkpoint.
    _make_counter_column("halted_through"),  # Leases up to this number must stop fetching.
    _make_counter_column("closed_through"),  # Leases up to this number can no longer write.
    Column(
        "attempts",
        Text,
        nullable=False,
        server_default="{}",
        comment="The latest attempt of each retried lease, as JSON.",
    ),
    _make_counter_column("revisiting"),  # 1 once any page has been revisited.
    _make_counter_column("calls"),
    _make_counter_column("tokens"),
    Column("usd", Double, nullable=False, server_default="0"),
    _make_counter_column("spend_version"),  # Incremented by each change to calls, tokens and usd.
    Column("created_at", Double, nullable=False),
    Column("check_settings", Text),  # A `CheckSettings` as JSON, if this is the scratch crawl of a check.
    sqlite_autoincrement=True,
)

# The latest progress and evidence. They are not in `crawls`, because every write reads that row.
summaries = Table(
    "summaries",
    metadata,
    _make_key_column("crawl"),
    Column("updated_at", Double, nullable=False),
    Column("is_spent", Boolean, nullable=False, comment="Finished, with no extraction pending."),
    Column("progress", Text, nullable=False),
    Column("evidence", Text),
)

seeds = Table(
    "seeds",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("url", Text, nullable=False),
    Column("tag", Text, nullable=False),
    Column("priority", Double, nullable=False),
    Index("seeds_in_order", "crawl", "number"),
    UniqueConstraint("crawl", "url"),
)

# The origins that seeds bring into scope. An `origin` with a path is a section of someone else's site.
hosts = Table(
    "hosts",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("origin", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("is_seed", Boolean, nullable=False, comment="False for the target of a seed's redirect."),
    UniqueConstraint("crawl", "origin", "is_seed"),
    Index("hosts_in_order", "crawl", "number"),
)

# The URL log: every URL that the crawl has discovered.
urls = Table(
    "urls",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("url"),
    Column(
        "queued_in", Integer, comment="The first checkpoint to include the URL. Null if it is not queued."
    ),
    Column("parent", Text),
    Column("depth", Integer),
    Column("priority", Double),
    Column("rule", Text),  # The rejection reason.
    Column("anchor", Text),
    Column("ratings", Text),
    Column("tag", Text),  # Only for a URL that failed transiently.
    sqlite_with_rowid=False,
)

# The latest visit of each URL. `PageRow` has the same columns.
pages = Table(
    "pages",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("url", Text, nullable=False),
    Column("first_url", Text, comment="The queued URL, if it redirected here."),
    Column("visit", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("cause", Text),
    Column("detail", Text, comment="The error message, or a redirect's target."),
    Column("is_sitemap", Boolean, nullable=False),
    Column("fetched_at", Text, nullable=False),
    Column("title", Text),
    Column("rating", Double),
    Column("digest", Text),
    Column("changed", Boolean, nullable=False),
    Column("etag", Text),
    Column("last_modified", Text),
    Column("metadata", Text),  # A `PageMetadata` as JSON, without the title.
    Column("site", Text),
    Column("tag", Text),
    Column("links", LargeBinary),
    Column("problem", Text),
    UniqueConstraint("crawl", "url"),
    Index("pages_in_order", "crawl", "number"),
)
_IS_REDIRECT_TARGET = pages.c.first_url.is_not(None)
Index(
    "pages_by_redirect",
    pages.c.crawl,
    pages.c.first_url,
    sqlite_where=_IS_REDIRECT_TARGET,
    postgresql_where=_IS_REDIRECT_TARGET,
)

# The fingerprint of each page that was read. `FingerprintRow` has the same columns.
fingerprints = Table(
    "fingerprints",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("url"),
    Column("fingerprint", Text, nullable=False),
    Column("twin_key", Text, nullable=False),
    Column("is_owner", Boolean, nullable=False),
    Column("is_canonical", Boolean, nullable=False),
    Index("fingerprints_by_twin", "crawl", "twin_key", "is_owner"),
    Index("fingerprints_by_value", "crawl", "fingerprint", "is_owner"),
    sqlite_with_rowid=False,
)

# The Set-Cookie headers of seeds and redirects.
cookies = Table(
    "cookies",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("chain", Text, nullable=False),  # The first URL of the redirects, or "" for a seed's cookies.
    Column("url", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("headers", Text, nullable=False),  # A JSON list, or JSON null in a crawl with credentials.
    Index("cookies_by_chain", "crawl", "chain", "number"),
    sqlite_autoincrement=True,
)

# The state of `fetch.login`, as a `LoginRow` in JSON. Its session is encrypted.
logins = Table("logins", metadata, _make_key_column("crawl"), Column("state", Text, nullable=False))

# The outbox of `notify.webhook`.
webhook_events = Table(
    "webhook_events",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("id", Text, nullable=False),
    Column("last_change", BigInteger, nullable=False),  # Changes up to this number have an event.
    Column("body", Text),  # Null once it is delivered.
    UniqueConstraint("crawl", "id"),
    Index("webhook_events_in_order", "crawl", "number"),
    sqlite_autoincrement=True,
)

# The zlib-compressed bodies that models and handlers read.
bodies = Table(
    "bodies",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("url"),
    Column("content_type", Text, nullable=False),
    Column("fetched_at", Text, nullable=False),
    Column("compressed", LargeBinary, nullable=False),
)

# The search index that questions build: one row for each version of a page's text.
text_index = Table(
    "text_index",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("version"),
    Column("url", Text, nullable=False),
    Column("fetched_at", Text, nullable=False),
    Column("terms", LargeBinary, nullable=False),  # A `PageTerms`.
    Column("content", LargeBinary, nullable=False),  # A `PageContent`.
)

# What agents' questions on a crawl have spent on generative models.
question_usage = Table(
    "question_usage",
    metadata,
    _make_key_column("crawl"),
    _make_counter_column("tokens"),
    Column("usd", Double, nullable=False),
)

# The records that the latest visit of each page contained, for each objective.
page_records = Table(
    "harvests",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("url", Text, nullable=False),
    Column("objective", Text, nullable=False),
    Column("visit", Integer, nullable=False),
    Column("added", Integer, nullable=False),
    Column("score", Double, comment="The score of the page's best passage."),
    Column("receipt", Text, nullable=False),  # A `WriteResult` as JSON.
    UniqueConstraint("crawl", "url", "objective"),
    Index("harvests_in_order", "crawl", "number"),
)

records = Table(
    "records",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("identity", Text, nullable=False),
    Column("objective", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("score", Double),
    Column("revision", Integer, nullable=False),
    Column("sources", Integer, nullable=False, comment="The number of pages that contain it. 0 if removed."),
    Column("claims", Text, nullable=False),  # A list of `RecordSource` as JSON.
    UniqueConstraint("crawl", "identity"),
    Index("records_in_order", "crawl", "objective", "number"),
)

changes = Table(
    "changes",
    metadata,
    _make_number_column(),
    _make_crawl_column(),
    Column("change", Text, nullable=False),  # A `Change` as JSON.
    Index("changes_in_order", "crawl", "number"),
)

# The pages that a check or a revisit has read, and that have not been compared with the records yet.
staged_pages = Table(
    "staged_pages",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("url"),
    Column("site", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),  # A `StagedPage` as compressed JSON.
)

checks = Table(
    "checks",
    metadata,
    _make_key_column("crawl"),
    Column("ordinal", Integer, primary_key=True),
    Column("start", BigInteger, nullable=False),  # The start number of the check's scratch crawl.
    Column("is_reported", Boolean, nullable=False),
    Column("outcome", Text, nullable=False),  # A `CheckOutcome` as JSON.
)

# The hashes of the content that the crawl has seen, by which the trap rule finds stale pages.
content_hashes = Table(
    "content_hashes",
    metadata,
    _make_key_column("crawl"),
    Column("start_index", BigInteger, primary_key=True, comment="The number of hashes in all earlier rows."),
    Column("hashes", LargeBinary, nullable=False),
)

# The cache of model responses.
model_responses = Table(
    "answers",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("key"),
    Column("answer", Text, nullable=False),
)

# Selectors by template, and the template state of each site.
learned_selectors = Table(
    "learned",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("objective"),
    _make_key_column("template"),
    Column("selectors", Text, nullable=False),
)

# Result chunks, queue segments and checkpoint chunks.
blobs = Table(
    "blobs",
    metadata,
    _make_key_column("crawl"),
    _make_key_column("name"),
    Column("kept", Boolean, nullable=False, comment="Whether the current checkpoint refers to it."),
    Column("data", LargeBinary, nullable=False),
)
