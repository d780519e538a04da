import json

from trailhound.engine.mailbox import CrawlMessage, Mailbox, parse_seed_inputs


def decode_seeds(messages):
    return [seed for message in messages for seed in json.loads(message.body)]


def test_mailbox_splits_and_merges_seeds_into_bounded_batches_in_order():
    seeds = [f"http://site.test/{'x' * (number % 400)}/{number}" for number in range(6000)]
    mailbox = Mailbox()
    mailbox.post_messages(*parse_seed_inputs([seeds[:3000]]))
    for seed in seeds[3000:]:
        mailbox.post_messages(*parse_seed_inputs([seed]))
    assert decode_seeds(mailbox.messages) == seeds
    assert len(mailbox.messages) < 20
    assert max(len(message.body) for message in mailbox.messages) <= 150_000


def test_mailbox_defers_signalled_seeds_but_not_control_messages_or_updates():
    mailbox = Mailbox()
    mailbox.post_messages(*parse_seed_inputs(["a.test"]), CrawlMessage("stop"))
    due_messages = mailbox.get_due_messages(may_defer_seeds=True)
    mailbox.remove_messages(due_messages)
    assert due_messages == [CrawlMessage("stop")]
    assert mailbox.can_carry_over

    mailbox.post_messages(*parse_seed_inputs(["b.test"], update_number=1))
    assert not mailbox.can_carry_over
    assert decode_seeds(mailbox.get_due_messages(may_defer_seeds=True)) == ["a.test", "b.test"]
