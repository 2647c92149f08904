"""Operators' policies for dead tasks."""

from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import dlq
from taskhub.api.base import OPERATORS, View, answers
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.celery.inputs import Name
from taskhub.dead_letter_policy import DeadLetterPolicy


class Subject(Input):
    type: Name | None = None
    queue: Name | None = None


class NewDeadLetterRule(Subject, DeadLetterPolicy):
    """A policy, for either a type or a queue."""


class DeadLetterRule(Shape):
    kind: Literal["type", "queue"]
    name: str
    action: Literal["keep", "expire", "replay"]
    after: float | None
    rounds: int
    declared: bool = Field(description="It comes from the type's code.")


class DeadLetterRules(Shape):
    results: list[DeadLetterRule]


class Policies(View):
    roles = OPERATORS
    example = {"type": "demo", "action": "replay", "after": "10m", "rounds": 3}

    @extend_schema(
        tags=["Dead letters"],
        operation_id="listDeadLetterPolicies",
        summary="List the policies in force",
        responses=answers(DeadLetterRules),
    )
    def get(self, request: Request) -> Response:
        results = [
            {"kind": rule.kind, "name": rule.name, **rule.policy.model_dump(), "declared": rule.declared}
            for _, rule in sorted(dlq.policies().items())
        ]
        return Response({"results": results})

    @extend_schema(
        tags=["Dead letters"],
        operation_id="setDeadLetterPolicy",
        summary="Set the policy of a type or a queue, for every tenant",
        request=NewDeadLetterRule,
        responses=answers(DeadLetterRules),
    )
    def post(self, request: Request) -> Response:
        given = self.body(NewDeadLetterRule)
        policy = DeadLetterPolicy(action=given.action, after=given.after, rounds=given.rounds)
        dlq.set_policy(policy, type=given.type, queue=given.queue)
        return self.get(request)

    @extend_schema(
        tags=["Dead letters"],
        operation_id="removeDeadLetterPolicy",
        summary="Remove an operator's policy from a type or a queue",
        parameters=parameters(Subject),
        responses=answers(None, status=204),
    )
    def delete(self, request: Request) -> Response:
        given = self.query(Subject)
        dlq.set_policy(None, type=given.type, queue=given.queue)
        return Response(status=204)
