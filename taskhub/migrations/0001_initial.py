import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import taskhub.clock
import taskhub.models.base
import taskhub.models.schedules


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", taskhub.models.base.MomentField()),
                ("tasks", taskhub.models.base.UnicodeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Chord",
            fields=[
                (
                    "id",
                    taskhub.models.base.NameField(
                        help_text="The id of its header's group.", max_length=255, primary_key=True, serialize=False
                    ),
                ),
                ("workflow", taskhub.models.base.NameField(db_index=True, max_length=36)),
                ("missing", models.IntegerField(help_text="How many members have yet to end.")),
                ("stopped_by", taskhub.models.base.NameField(db_index=True, max_length=255, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Count",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "status", "lane", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("status", taskhub.models.base.NameField(max_length=9)),
                ("lane", models.BigIntegerField()),
                ("tenant", taskhub.models.base.NameField(db_index=True, max_length=64)),
                ("queue", taskhub.models.base.NameField(max_length=200)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("priority", models.SmallIntegerField()),
                ("n", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="DeadLetterJob",
            fields=[
                ("id", taskhub.models.base.NameField(max_length=36, primary_key=True, serialize=False)),
                (
                    "tenant",
                    taskhub.models.base.NameField(
                        help_text="Empty if it spans every tenant.", max_length=64, null=True
                    ),
                ),
                (
                    "action",
                    taskhub.models.base.NameField(choices=[("replay", "Replay"), ("purge", "Purge")], max_length=6),
                ),
                (
                    "status",
                    taskhub.models.base.NameField(
                        choices=[("running", "Running"), ("finished", "Finished"), ("cancelled", "Cancelled")],
                        default="running",
                        max_length=9,
                    ),
                ),
                ("last_letter", models.BigIntegerField(help_text="It takes no dead letter with a higher id.")),
                ("total", models.IntegerField()),
                ("done", models.IntegerField(default=0)),
                ("rate", taskhub.models.base.NameField(default="", max_length=32)),
                (
                    "due_at",
                    taskhub.models.base.MomentField(
                        default=taskhub.clock.utcnow, help_text="When its rate allows the next task."
                    ),
                ),
                ("actor", taskhub.models.base.NameField(max_length=255)),
                ("cancelled_by", taskhub.models.base.NameField(default="", max_length=255)),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow)),
                ("finished_at", taskhub.models.base.MomentField(db_index=True, null=True)),
                ("filters", taskhub.models.base.UnicodeField(help_text="A JSON object.")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Dependency",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "task_id", "needs", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("task_id", taskhub.models.base.NameField(max_length=255)),
                ("needs", taskhub.models.base.NameField(db_index=True, max_length=255)),
                (
                    "state",
                    taskhub.models.base.NameField(
                        choices=[("open", "Open"), ("closed", "Closed"), ("broken", "Broken")],
                        db_index=True,
                        max_length=6,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_id", taskhub.models.base.NameField(db_index=True, max_length=255)),
                ("event", taskhub.models.base.NameField(max_length=32)),
                ("at", taskhub.models.base.MomentField()),
                ("attempt", models.IntegerField()),
                ("actor", taskhub.models.base.NameField(max_length=255)),
                ("detail", taskhub.models.base.UnicodeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                (
                    "digest",
                    taskhub.models.base.NameField(
                        help_text="SHA-256 of the tenant and the key.", max_length=64, primary_key=True, serialize=False
                    ),
                ),
                (
                    "fingerprint",
                    taskhub.models.base.NameField(help_text="SHA-256 of the type and the payload.", max_length=64),
                ),
                ("task_id", taskhub.models.base.NameField(max_length=255)),
                (
                    "forget_at",
                    taskhub.models.base.MomentField(
                        db_index=True, help_text="Set once the task is deleted.", null=True
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Leader",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("epoch", models.BigIntegerField(default=0)),
                ("name", taskhub.models.base.NameField(default="", max_length=255)),
                ("seen_at", taskhub.models.base.MomentField(null=True)),
                ("broker_up", models.BooleanField(default=False)),
                (
                    "limits_revision",
                    models.BigIntegerField(default=0, help_text="Raised when a pause or a limit changes."),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "task_id", "attempt", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("task_id", taskhub.models.base.NameField(max_length=255)),
                ("attempt", models.IntegerField()),
                ("text", taskhub.models.base.UnicodeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "subject", "kind", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("subject", taskhub.models.base.NameField(max_length=255)),
                (
                    "kind",
                    taskhub.models.base.NameField(
                        choices=[
                            ("state", "State"),
                            ("children", "Children"),
                            ("ignored", "Ignored"),
                            ("revoked", "Revoked"),
                            ("group", "Group"),
                            ("shape", "Shape"),
                        ],
                        max_length=8,
                    ),
                ),
                ("at", taskhub.models.base.MomentField(db_index=True)),
                ("data", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "chord", "task_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("chord", taskhub.models.base.NameField(max_length=255)),
                ("task_id", taskhub.models.base.NameField(max_length=255)),
                ("position", models.IntegerField()),
                ("stopped_by", taskhub.models.base.NameField(db_index=True, max_length=255, null=True)),
                ("error", taskhub.models.base.UnicodeField(null=True)),
                ("result", taskhub.models.base.UnicodeField(null=True)),
                ("result_body", models.BinaryField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("name", taskhub.models.base.NameField(max_length=128, primary_key=True, serialize=False)),
                ("used", models.BigIntegerField()),
                ("ends_at", taskhub.models.base.MomentField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("status", taskhub.models.base.NameField(db_default="succeeded", max_length=9)),
                ("lane", models.BigIntegerField()),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("queue", taskhub.models.base.NameField(max_length=200)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("priority", models.SmallIntegerField()),
                ("n", models.IntegerField()),
                ("claim", models.BigIntegerField()),
                ("started_at", taskhub.models.base.MomentField()),
                ("finished_at", taskhub.models.base.MomentField()),
                ("tasks", taskhub.models.base.UnicodeField(help_text="JSON: when each was due, by its id.")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Stat",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "minute",
                        "tenant",
                        "type",
                        "name",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("minute", models.IntegerField()),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("name", taskhub.models.base.NameField(max_length=32)),
                ("n", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("task_id", taskhub.models.base.NameField(max_length=255, primary_key=True, serialize=False)),
                ("workflow", taskhub.models.base.NameField(db_index=True, max_length=36)),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("depth", models.IntegerField(help_text="How many steps come before it.")),
                ("position", models.IntegerField(help_text="Its order among those planned with it.")),
                (
                    "stopped_by",
                    taskhub.models.base.NameField(
                        db_index=True, help_text="The task that kept it from running.", max_length=255, null=True
                    ),
                ),
                ("error", taskhub.models.base.UnicodeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "task_id",
                    taskhub.models.base.NameField(
                        db_index=True, help_text="Empty once it is due for removal.", max_length=255, null=True
                    ),
                ),
                ("name", taskhub.models.base.NameField(max_length=200)),
                (
                    "path",
                    taskhub.models.base.NameField(
                        help_text="Where the storage keeps it. No part of it comes from the name.", max_length=255
                    ),
                ),
                ("size", models.BigIntegerField(help_text="Empty until it is written whole.", null=True)),
                ("content_type", taskhub.models.base.NameField(max_length=255)),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "name",
                    taskhub.models.base.NameField(
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_.-]*\\Z",
                                "Use lower-case letters, digits, '-', '_' and '.', starting with a letter or digit.",
                            )
                        ],
                    ),
                ),
                (
                    "rate",
                    taskhub.models.base.NameField(
                        blank=True,
                        default="",
                        help_text="Submits over HTTP, such as 10/m.",
                        max_length=32,
                        validators=[taskhub.models.base.validate_rate],
                    ),
                ),
                (
                    "start_rate",
                    taskhub.models.base.NameField(
                        blank=True,
                        default="",
                        help_text="Starts, such as 5/s.",
                        max_length=32,
                        validators=[taskhub.models.base.validate_rate],
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(blank=True, help_text="Most tasks running at once.", null=True),
                ),
                ("backlog", models.PositiveIntegerField(blank=True, help_text="Most tasks waiting.", null=True)),
                ("paused", models.BooleanField(default=False)),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow, editable=False)),
            ],
            options={
                "permissions": [("operate", "Can operate taskhub, for every tenant")],
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("epoch", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigIntegerField(help_text="New at each registration.", primary_key=True, serialize=False),
                ),
                ("name", taskhub.models.base.NameField(max_length=255)),
                ("slots", models.IntegerField(help_text="How many tasks it can run at once: its autoscale maximum.")),
                ("processes", models.IntegerField(default=0)),
                (
                    "consuming",
                    models.BooleanField(
                        default=False, help_text="It is connected to the broker and not shutting down."
                    ),
                ),
                ("started_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow)),
                ("seen_at", taskhub.models.base.MomentField()),
                ("queues", taskhub.models.base.UnicodeField(help_text="A JSON list.")),
                (
                    "types",
                    taskhub.models.base.UnicodeField(
                        help_text="A JSON object: each type that it knows, with the limits declared in its code."
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_id", taskhub.models.base.NameField(max_length=255)),
                ("number", models.IntegerField()),
                ("worker", taskhub.models.base.NameField(max_length=255)),
                ("started_at", taskhub.models.base.MomentField()),
                ("finished_at", taskhub.models.base.MomentField()),
                ("error", taskhub.models.base.UnicodeField()),
                ("traceback", taskhub.models.base.UnicodeField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("task_id", "number"), name="taskhub_attempt_once")],
            },
        ),
        migrations.CreateModel(
            name="Control",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", taskhub.models.base.NameField(choices=[("queue", "Queue"), ("type", "Type")], max_length=8)),
                ("name", taskhub.models.base.NameField(max_length=255)),
                ("paused", models.BooleanField(default=False)),
                ("concurrency", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "start_rate",
                    taskhub.models.base.NameField(
                        blank=True, default="", max_length=32, validators=[taskhub.models.base.validate_rate]
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "name"), name="taskhub_control_once")],
            },
        ),
        migrations.CreateModel(
            name="DeadLetter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_id", taskhub.models.base.NameField(max_length=255, unique=True)),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("queue", taskhub.models.base.NameField(max_length=200)),
                ("lane", models.BigIntegerField(default=0)),
                ("cause", taskhub.models.base.NameField(max_length=16)),
                (
                    "group",
                    taskhub.models.base.NameField(help_text="A fingerprint of the type and the error.", max_length=16),
                ),
                (
                    "rounds",
                    models.IntegerField(default=0, help_text="Replays by policy since a person last replayed it."),
                ),
                ("died_at", taskhub.models.base.MomentField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "id"], name="taskhub_dead_of_tenant"),
                    models.Index(fields=["group", "tenant", "died_at"], name="taskhub_dead_of_group"),
                    models.Index(fields=["lane", "id"], name="taskhub_dead_of_lane"),
                    models.Index(fields=["lane", "rounds", "died_at"], name="taskhub_dead_due"),
                ],
            },
        ),
        migrations.CreateModel(
            name="DeadLetterRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", taskhub.models.base.NameField(choices=[("queue", "Queue"), ("type", "Type")], max_length=8)),
                ("name", taskhub.models.base.NameField(max_length=255)),
                ("policy", taskhub.models.base.UnicodeField(help_text="A DeadLetterPolicy, as JSON.")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "name"), name="taskhub_dead_rule_once")],
            },
        ),
        migrations.CreateModel(
            name="FeedEntry",
            fields=[
                ("task_id", taskhub.models.base.NameField(max_length=255, primary_key=True, serialize=False)),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("created_at", taskhub.models.base.MomentField(db_index=True)),
                ("content", taskhub.models.base.UnicodeField()),
            ],
            options={
                "indexes": [models.Index(fields=["tenant", "created_at", "task_id"], name="taskhub_feed_of_tenant")],
            },
        ),
        migrations.CreateModel(
            name="KeptMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("exchange", taskhub.models.base.NameField(max_length=255)),
                ("routing_key", taskhub.models.base.NameField(max_length=255)),
                ("message_id", taskhub.models.base.NameField(max_length=255)),
                ("content_type", taskhub.models.base.NameField(max_length=255)),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow)),
                ("headers", taskhub.models.base.UnicodeField(default="{}")),
                ("body", models.BinaryField()),
                (
                    "reason",
                    taskhub.models.base.NameField(
                        choices=[("unroutable", "Unroutable"), ("refused", "Refused"), ("invalid", "Invalid")],
                        max_length=10,
                    ),
                ),
                (
                    "size",
                    models.BigIntegerField(
                        help_text="Of the whole body, in bytes. Only the start of a huge one is kept."
                    ),
                ),
                (
                    "type",
                    taskhub.models.base.NameField(
                        default="", help_text="For an incoming message, the type that it was meant for.", max_length=255
                    ),
                ),
                ("detail", taskhub.models.base.UnicodeField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "id"], name="taskhub_kept_of_tenant"),
                    models.Index(fields=["reason", "exchange", "tenant"], name="taskhub_kept_counted"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Outbox",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("exchange", taskhub.models.base.NameField(max_length=255)),
                ("routing_key", taskhub.models.base.NameField(max_length=255)),
                ("message_id", taskhub.models.base.NameField(max_length=255)),
                ("content_type", taskhub.models.base.NameField(max_length=255)),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow)),
                ("headers", taskhub.models.base.UnicodeField(default="{}")),
                ("body", models.BinaryField()),
                ("refusals", models.IntegerField(default=0)),
                (
                    "retry_at",
                    models.BigIntegerField(default=0, help_text="After a refusal, when to try again, in microseconds."),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["exchange", "retry_at", "id"], name="taskhub_outbox_turn")],
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("exchange", taskhub.models.base.NameField(max_length=255)),
                (
                    "keys",
                    models.JSONField(
                        default=list, help_text="Routing patterns. With none, it is being drained and removed."
                    ),
                ),
                ("bound", models.JSONField(default=list, help_text="The patterns that the broker is known to have.")),
                (
                    "into",
                    taskhub.models.base.NameField(
                        default="", help_text="The parameter that takes the whole body, if any.", max_length=255
                    ),
                ),
                ("declared", models.BooleanField(default=False, help_text="It comes from code.")),
                ("error", taskhub.models.base.UnicodeField(default="", help_text="Why the broker refused it.")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("exchange", "type", "tenant"), name="taskhub_subscribed_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", taskhub.models.base.NameField(max_length=255, primary_key=True, serialize=False)),
                ("tenant", taskhub.models.base.NameField(max_length=64)),
                ("type", taskhub.models.base.NameField(max_length=255)),
                ("queue", taskhub.models.base.NameField(max_length=200)),
                ("priority", models.SmallIntegerField()),
                (
                    "status",
                    taskhub.models.base.NameField(
                        choices=[
                            ("scheduled", "Scheduled"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("retrying", "Retrying"),
                            ("succeeded", "Succeeded"),
                            ("dead", "Dead"),
                            ("cancelled", "Cancelled"),
                            ("expired", "Expired"),
                        ],
                        max_length=9,
                    ),
                ),
                ("attempts", models.IntegerField(db_default=0)),
                (
                    "retries",
                    models.IntegerField(db_default=0, help_text="Retries spent since it was submitted or replayed."),
                ),
                ("max_retries", models.IntegerField(null=True)),
                ("cancel_requested", models.BooleanField(db_default=False)),
                ("watched", models.BooleanField(db_default=False, help_text="Something follows from its success.")),
                ("actor", taskhub.models.base.NameField(help_text="Who submitted it.", max_length=255)),
                ("created_at", taskhub.models.base.MomentField()),
                (
                    "run_at",
                    taskhub.models.base.MomentField(
                        help_text="When it is due; empty while it waits for other tasks.", null=True
                    ),
                ),
                ("expires_at", taskhub.models.base.MomentField(null=True)),
                ("started_at", taskhub.models.base.MomentField(null=True)),
                ("finished_at", taskhub.models.base.MomentField(null=True)),
                ("stage", models.SmallIntegerField(db_default=0)),
                ("lane", models.BigIntegerField(help_text="A hash of queue, tenant, type and priority.")),
                ("place", taskhub.models.base.MomentField(help_text="Its order within stage and lane.")),
                ("wake_at", taskhub.models.base.MomentField(null=True)),
                (
                    "counted",
                    taskhub.models.base.NameField(
                        db_default="", help_text="The status under which the counts hold it.", max_length=9
                    ),
                ),
                (
                    "listed",
                    taskhub.models.base.NameField(
                        db_default="queued",
                        help_text="Its status when last filed. Indexed, where `status` would cost more.",
                        max_length=9,
                    ),
                ),
                ("token", models.BigIntegerField(db_default=0)),
                ("claim", models.BigIntegerField(db_default=0)),
                (
                    "reruns",
                    models.IntegerField(
                        db_default=0, help_text="An interrupted attempt is retried while retries are below this."
                    ),
                ),
                ("worker_id", models.BigIntegerField(db_default=0)),
                ("worker", taskhub.models.base.NameField(db_default="", max_length=255)),
                (
                    "room",
                    taskhub.models.base.NameField(
                        db_default="                                                                ",
                        help_text="Emptied by the claim, so that MySQL need not split a full page.",
                        max_length=64,
                    ),
                ),
                (
                    "codec",
                    taskhub.models.base.NameField(
                        help_text="The serializer; empty for JSON that is checked against annotations.", max_length=64
                    ),
                ),
                (
                    "positional",
                    models.IntegerField(help_text="How many of the payload's first entries are positional arguments."),
                ),
                ("idempotency_key", taskhub.models.base.UnicodeField(null=True)),
                ("options", taskhub.models.base.UnicodeField(null=True)),
                ("progress", taskhub.models.base.UnicodeField(null=True)),
                ("error", taskhub.models.base.UnicodeField(null=True)),
                ("payload", taskhub.models.base.UnicodeField()),
                (
                    "body",
                    models.BinaryField(
                        help_text="Celery's message body, where the payload is only a preview.", null=True
                    ),
                ),
                ("result", taskhub.models.base.UnicodeField(null=True)),
                (
                    "result_body",
                    models.BinaryField(help_text="The serialized result, where `result` is only a preview.", null=True),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["stage", "lane", "place", "id"], name="taskhub_task_lane"),
                    models.Index(fields=["wake_at"], name="taskhub_task_wake"),
                    models.Index(fields=["created_at"], name="taskhub_task_newest"),
                    models.Index(fields=["tenant", "created_at", "id"], name="taskhub_task_of_tenant"),
                    models.Index(fields=["listed", "tenant", "created_at"], name="taskhub_task_of_status"),
                    models.Index(fields=["type", "tenant", "created_at"], name="taskhub_task_of_type"),
                ],
            },
        ),
        migrations.CreateModel(
            name="WebhookSecret",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="taskhub.tenant",
                    ),
                ),
                ("secret", taskhub.models.base.NameField(max_length=64)),
                ("previous", taskhub.models.base.NameField(default="", max_length=64)),
                ("previous_expires_at", taskhub.models.base.MomentField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "user",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="members", to="taskhub.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "prefix",
                    taskhub.models.base.NameField(
                        editable=False, help_text="The key's start, by which it is named.", max_length=16, unique=True
                    ),
                ),
                (
                    "digest",
                    taskhub.models.base.NameField(
                        editable=False, help_text="SHA-256; the key itself is not kept.", max_length=64, unique=True
                    ),
                ),
                (
                    "role",
                    taskhub.models.base.NameField(
                        choices=[("tenant", "Tenant"), ("operator", "Operator"), ("metrics", "Metrics")],
                        default="tenant",
                        max_length=8,
                    ),
                ),
                ("label", taskhub.models.base.NameField(blank=True, default="", max_length=100)),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow, editable=False)),
                (
                    "expires_at",
                    taskhub.models.base.MomentField(
                        blank=True, help_text="When it stops working; set by revoking or rotating it.", null=True
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="taskhub.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    taskhub.models.base.NameField(
                        default=taskhub.models.schedules.new_id,
                        editable=False,
                        max_length=36,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "name",
                    taskhub.models.base.NameField(
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w .:@+-]*\\Z",
                                "Use letters, digits, spaces and ._-:@+, starting with a letter.",
                            )
                        ],
                    ),
                ),
                (
                    "cron",
                    taskhub.models.base.NameField(
                        blank=True, default="", help_text="Five fields, such as 0 6 * * mon-fri.", max_length=255
                    ),
                ),
                (
                    "every",
                    models.PositiveIntegerField(
                        blank=True, help_text="Seconds between runs, in place of cron.", null=True
                    ),
                ),
                ("timezone", taskhub.models.base.NameField(default="UTC", max_length=64)),
                (
                    "task",
                    taskhub.models.base.UnicodeField(
                        help_text='A submission in JSON, such as {"type": "add", "payload": {"a": 1, "b": 2}}.'
                    ),
                ),
                (
                    "missed",
                    taskhub.models.base.NameField(
                        choices=[("once", "Once"), ("skip", "Skip"), ("all", "All")],
                        default="once",
                        help_text="What to do about runs over a minute late.",
                        max_length=4,
                    ),
                ),
                (
                    "overlap",
                    taskhub.models.base.NameField(
                        choices=[("allow", "Allow"), ("skip", "Skip")],
                        default="allow",
                        help_text="What to do while the last run is unfinished.",
                        max_length=5,
                    ),
                ),
                ("paused", models.BooleanField(default=False)),
                ("declared", models.BooleanField(default=False, editable=False, help_text="It comes from code.")),
                (
                    "public",
                    models.BooleanField(
                        default=False, editable=False, help_text="Its type was public when it was saved."
                    ),
                ),
                ("created_at", taskhub.models.base.MomentField(default=taskhub.clock.utcnow, editable=False)),
                ("next_run_at", taskhub.models.base.MomentField(editable=False, null=True)),
                (
                    "wake_at",
                    taskhub.models.base.MomentField(
                        db_index=True, editable=False, help_text="Later than the next run after an error.", null=True
                    ),
                ),
                ("last_run_at", taskhub.models.base.MomentField(editable=False, null=True)),
                ("last_task_id", taskhub.models.base.NameField(default="", editable=False, max_length=255)),
                (
                    "skipped",
                    models.IntegerField(default=0, editable=False, help_text="Runs left out because of overlap."),
                ),
                (
                    "error",
                    taskhub.models.base.UnicodeField(
                        default="", editable=False, help_text="Why its next run is overdue."
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        default="default",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedules",
                        to="taskhub.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant", "name"), name="taskhub_schedule_once")],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("exchange", taskhub.models.base.NameField(max_length=255)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="taskhub.tenant"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant", "exchange"), name="taskhub_grant_once")],
            },
        ),
    ]
