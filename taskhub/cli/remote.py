"""Reaching the API over HTTP."""

import urllib3

from taskhub.cli.exits import Exit, Failure

_TIMEOUT = urllib3.Timeout(connect=10, read=120)


class Remote:
    def __init__(self, url: str, key: str) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise Failure("TASKHUB_URL must start with http:// or https://.", Exit.MISCONFIGURED)
        if not key:
            problem = "TASKHUB_URL is set, but TASKHUB_API_KEY is not. Make a key with `taskhub key create`."
            raise Failure(problem, Exit.MISCONFIGURED)
        if not (key.isascii() and key.isprintable()):
            raise Failure("TASKHUB_API_KEY holds characters that no key has. Copy it again.", Exit.MISCONFIGURED)
        self._url, self._key = url.rstrip("/"), key
        # Only a GET is repeated: a submit that went unanswered may have been stored.
        retries = urllib3.Retry(connect=0, read=1, redirect=False, status=0, other=0, allowed_methods=["GET"])
        self._pool = urllib3.PoolManager(timeout=_TIMEOUT, retries=retries.new(respect_retry_after_header=False))

    def __call__(self, method: str, path: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
        headers = {**headers, "Authorization": f"Bearer {self._key}"}
        try:
            answer = self._pool.request(method, f"{self._url}/{path}", body or None, headers=headers, redirect=False)
        except urllib3.exceptions.LocationValueError as error:
            raise Failure(f"TASKHUB_URL is not a URL: {error}.", Exit.MISCONFIGURED) from error
        except urllib3.exceptions.HTTPError as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            problem = f"No answer from {self._url}: {cause}. Check TASKHUB_URL, and that the service runs."
            raise Failure(problem, Exit.UNAVAILABLE) from error
        if answer.status == 204 or answer.headers.get("Content-Type", "").startswith("application/json"):
            return answer.status, answer.data
        said = f"{self._url} answered {answer.status} {answer.reason}"
        if answer.status >= 500 or answer.status == 429:
            raise Failure(f"{said}. Try again shortly.", Exit.UNAVAILABLE)
        if answer.status == 413:
            raise Failure(f"{said}. Send less at once.", Exit.REFUSED)
        moved = f" It points to {answer.headers['Location']}." if "Location" in answer.headers else ""
        raise Failure(f"{said}, and not as taskhub's API does.{moved} Check TASKHUB_URL.", Exit.MISCONFIGURED)
