"""Chooses the words of an objective with which a site is searched."""

import re

from trailhound.models.local.query import QueryEmbedding
from trailhound.spec.objective import Objective
from trailhound.web.site_search.index import split_words

_TOPIC_WEIGHT = 2
_MAX_GOAL_WORDS = 2
_MAX_TOPIC_WORDS = 3
_PHRASE_SEPARATOR = re.compile(r"[,;、，]")


def weigh_search_words(query: QueryEmbedding, objective: Objective) -> dict[str, float]:
    """Return the weight of each word of the objective. Rare words and those of `relevant` weigh more."""
    topic_words = split_words(objective.relevant or "")
    words = list(dict.fromkeys(split_words(objective.goal) + topic_words))
    return {
        word: rarity * _TOPIC_WEIGHT if word in topic_words else rarity
        for word, rarity in zip(words, query.weigh_words(words), strict=True)
    }


def build_search_queries(query: QueryEmbedding, objective: Objective) -> list[str]:
    """Return the queries for a search form: the first phrase of `relevant`, and the goal's rarest words.

    They are short, because most search engines return only the pages that contain every word.
    """
    weights = weigh_search_words(query, objective)
    goal_words = list(dict.fromkeys(split_words(objective.goal)))
    rarest_words = sorted(goal_words, key=lambda word: -weights[word])[:_MAX_GOAL_WORDS]
    topic_words = _PHRASE_SEPARATOR.split(objective.relevant or "")[0].lower().split()[:_MAX_TOPIC_WORDS]
    queries = (" ".join(topic_words), " ".join(word for word in goal_words if word in rarest_words))
    return list(dict.fromkeys(filter(None, queries)))
