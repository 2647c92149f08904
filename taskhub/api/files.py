"""The files that tasks leave for their tenant."""

from datetime import datetime

from django.http import FileResponse
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import errors, paging, shapes
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Shape, parameters
from taskhub.store import files

_BLOCK = 64 * 1024


class File(Shape):
    name: str
    size: int = Field(description="Bytes.")
    content_type: str
    created_at: datetime
    url: str = Field(description="The path that downloads it.")


class Files(View):
    @extend_schema(
        operation_id="listFiles",
        tags=["files"],
        parameters=parameters(paging.PageQuery),
        responses=answers(paging.Page[File], 404),
    )
    def get(self, request: Request, id: str) -> Response:
        """List a task's files."""
        rows, cursor = paging.page(files.of_task(self.task(id).id), self.query(paging.PageQuery), by="name")
        results = [
            {
                "name": row.name,
                "size": row.size,
                "contentType": row.content_type,
                "createdAt": row.created_at,
                "url": reverse("taskhub:file", args=(id, row.name)),
            }
            for row in rows
        ]
        return Response({"results": results, "next": cursor})


class Download(View):
    @extend_schema(
        operation_id="downloadFile",
        tags=["files"],
        responses={(200, "*/*"): OpenApiTypes.BINARY, **answers(shapes.Error, status=404)},
    )
    def get(self, request: Request, id: str, name: str) -> FileResponse:
        """Download one of a task's files."""
        row = files.of_task(self.task(id).id).filter(name=name).first()
        if row is None:
            raise errors.NotFound(f"The task has no file {name[:80]!r}.")
        try:
            content = files.storage().open(row.path)
        except FileNotFoundError:
            raise errors.NotFound(
                "The storage does not have this file. The API and the workers must share one; see TASKHUB_STORAGE.",
                "file_missing",
            ) from None
        # A tenant wrote it and an operator may open it, so it must never act as a page of this site.
        headers = {"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff"}
        response = FileResponse(
            content, as_attachment=True, filename=row.name, content_type=row.content_type, headers=headers
        )
        response.block_size = _BLOCK
        return response


urlpatterns = [
    route("api/tasks/<str:id>/files", Files, "files"),
    route("api/tasks/<str:id>/files/<str:name>", Download, "file"),
]
