"""Subscriptions as rows. Only the dispatcher deletes one, after the messages that wait for it have been taken."""

from collections.abc import Sequence

from taskhub.models.messages import Subscription


def save(tenant: str, type: str, exchange: str, keys: Sequence[str], into: str, declared: bool) -> Subscription:
    fields = {"keys": sorted(set(keys)), "into": into, "declared": declared, "error": ""}
    return Subscription.objects.update_or_create(tenant=tenant, type=type, exchange=exchange, defaults=fields)[0]


def retire(subscription_ids: Sequence[int]) -> None:
    Subscription.objects.filter(id__in=subscription_ids).update(keys=[], declared=False)


def of_exchange(exchange: str) -> list[Subscription]:
    return [row for row in Subscription.objects.filter(exchange=exchange) if row.keys]


def takes(subscription: Subscription, key: str) -> bool:
    return any(matches_topic(pattern, key) for pattern in subscription.keys)


def matches_topic(pattern: str, key: str) -> bool:
    """Match as a topic exchange does: `*` is one word, and `#` any number."""
    words = key.split(".") if key else []
    reached = {0}  # how many words the parts so far can have matched
    for part in pattern.split(".") if pattern else []:
        if part == "#":
            reached = set(range(min(reached), len(words) + 1)) if reached else reached
        else:
            reached = {n + 1 for n in reached if n < len(words) and part in ("*", words[n])}
    return len(words) in reached
