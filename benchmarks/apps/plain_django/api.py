import os

from celery import Celery
from django.db import transaction
from django.urls import path
from rest_framework import generics, serializers

from benchmarks.apps.plain_django.models import Event, Task

app = Celery(broker=os.environ["BENCH_BROKER_URL"])
app.conf.broker_transport_options = {"confirm_publish": True}


@app.task(name="run", ignore_result=True)
def run(task_id: str) -> None:
    """Only submitting is measured, so no worker runs this."""


class TaskSerializer(serializers.ModelSerializer):
    class Meta:
        model = Task
        fields = "__all__"


class Submit(generics.CreateAPIView):
    serializer_class = TaskSerializer

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        with transaction.atomic():
            task = serializer.save()
            Event.objects.create(task=task, event="submitted")
        run.delay(str(task.id))


urlpatterns = [path("api/tasks", Submit.as_view())]


def stored() -> int:
    return Task.objects.count()
