"""Example texts that define the kinds of fields and the types of records.

The model is multilingual and compares by meaning, so a text need not be listed here to be recognized.
Examples are separated by `|`.
"""

from typing import NamedTuple


class FieldKind(NamedTuple):
    """A kind of field that has its own way of finding values."""

    descriptions: str
    """How users describe such a field."""
    class_words: str = ""
    """The words in the class of an element that holds such a value."""
    properties: str = ""
    """The schema.org properties that hold such a value."""
    value_type: str = ""
    """The key in VALUE_EXAMPLES of its values."""


FIELD_KINDS = {
    "name": FieldKind(
        "name|title|its name|what it is called|product name|plan name|headline|item|the product|plan|tier"
        "|event name|article title|package|course title|post title|story title|nom|nombre|Titel"
        "|Bezeichnung|название|名前",
        "title name heading headline",
        "name headline title",
    ),
    "price": FieldKind(
        "price|cost|fee|monthly price|how much it costs|current price|price per month|yearly price|rate"
        "|amount to pay|per month|how much it is|sale price|original price|rent|ticket price|Preis|prix"
        "|precio|цена|価格",
        "price cost amount",
    ),
    "salary": FieldKind("salary|pay range|wage|compensation|Gehalt|salaire", "salary compensation pay"),
    "currency": FieldKind("currency|currency code|currency symbol", "currency", "offers.priceCurrency"),
    "period": FieldKind("billing period|billing interval|billing cycle|billing frequency"),
    "date": FieldKind(
        "date|publication date|when it was published|event dates|when it takes place|start date|posted on"
        "|deadline|release date|when|day|Datum|fecha",
        "date time published posted calendar",
        "startDate datePublished datePosted releaseDate dateCreated",
    ),
    "time": FieldKind("time of day|start time|what time it starts|Uhrzeit", "time clock hour"),
    "duration": FieldKind(
        "duration|how long it takes|length of time|cooking time|reading time|runtime",
        "duration length clock",
        "duration totalTime",
    ),
    "email": FieldKind(
        "email|email address|contact e-mail|correo electrónico", "email mail envelope", "email"
    ),
    "phone": FieldKind(
        "phone|phone number|telephone|mobile number|Telefon", "phone tel telephone mobile", "telephone"
    ),
    "url": FieldKind("url|link|link to its page|web address|website|product page URL|profile link|href"),
    "image": FieldKind("image|image URL|photo|picture|thumbnail|logo", properties="image image.url"),
    "address": FieldKind(
        "address|street address|postal address|Adresse|dirección",
        "address adr street marker",
        "address address.streetAddress location.address.streetAddress",
    ),
    "location": FieldKind(
        "location|where it is|city|country|where the job is|venue|where it takes place|region|Ort|lieu",
        "location city place venue country locality marker pin map region",
        "location jobLocation.address.addressLocality address.addressLocality",
        "location",
    ),
    "person": FieldKind(
        "author|who wrote it|person's name|speaker|full name of the person|instructor|director|artist|Autor",
        "author byline speaker instructor artist user username",
        "author creator director performer",
        "person",
    ),
    "job_title": FieldKind(
        "job title|role|position|occupation|their role in the company|vacancy|Berufsbezeichnung|poste|cargo",
        "role position job designation occupation",
        "jobTitle",
        "job",
    ),
    "organization": FieldKind(
        "company|employer|organization|company name|who is hiring|publisher|the publication|news outlet"
        "|organizer|source"
        "|seller|Firma|entreprise",
        "company employer organization org publisher source outlet publication organizer seller",
        "hiringOrganization organizer publisher worksFor provider",
        "organization",
    ),
    "brand": FieldKind(
        "brand|manufacturer|who makes it|maker|vendor|Marke|Hersteller",
        "brand manufacturer vendor maker",
        "brand manufacturer",
        "organization",
    ),
    "description": FieldKind(
        "description|summary|short description|excerpt|biography|bio|what it is about|the text|quote"
        "|Beschreibung",
        "description desc summary excerpt teaser bio abstract",
        "description",
        "prose",
    ),
    "features": FieldKind("features|what is included|list of features|benefits", "features benefits"),
    "code": FieldKind(
        "SKU|product code|item number|part number|model number|identifier|ISBN|UPC|article number|reference",
        "sku mpn isbn upc gtin",
        "sku offers.sku mpn productID isbn gtin13 gtin",
    ),
    "category": FieldKind(
        "category|topic|tag|genre|department|section|Kategorie",
        "category categories cat tag tags topic genre department",
        "category articleSection genre",
        "category",
    ),
    "employment": FieldKind(
        "employment type|full-time or part-time|contract type|job type",
        "type employment commitment contract",
        "employmentType",
        "employment",
    ),
    "availability": FieldKind(
        "availability|in stock|whether it is available|stock status",
        "availability stock",
        "offers.availability",
        "availability",
    ),
    "rating": FieldKind(
        "rating|star rating|average review score", "rating stars score", "aggregateRating.ratingValue"
    ),
    "count": FieldKind(
        "number of reviews|how many|count|number of comments|number of votes|quantity|number of users|points"
    ),
}

RECORD_DESCRIPTIONS = {
    "plan": "pricing plans|subscription prices|plans|tiers|subscription tiers and their cost"
    "|packages and fees"
    "|membership options|choose your plan",
    "product": "products|products and their prices|items for sale|shop catalogue|this product's details"
    "|what the shop sells|the price of this item|prices",
    "job": "job openings|open positions|careers|vacancies|who is hiring",
    "event": "upcoming events|conferences|concerts|event calendar|meetups and workshops",
    "person": "the team|people|staff members|speakers|board of directors|who works there|employees"
    "|faculty directory",
    "article": "blog posts|articles|news articles|latest stories|press releases|recent posts|headlines",
    "organization": "contact details|how to contact the company|how to reach us|companies"
    "|offices and branches|businesses",
}
"""How goals and headings describe each type of record. The keys are also types of values."""

MARKUP_TYPES = {
    "plan": "",
    "product": "product productgroup productmodel individualproduct book vehicle car product.item",
    "job": "jobposting",
    "event": "event musicevent businessevent educationevent sportsevent theaterevent festival socialevent",
    "person": "person",
    "article": "article newsarticle blogposting techarticle report",
    "organization": "organization localbusiness corporation store restaurant",
}
"""The schema.org types of each type of record."""
