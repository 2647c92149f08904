from taskhub import task


@task(name="http.sign_in", public=True, secret=("password",))
def sign_in(user: str, password: str):
    """Has a secret argument."""
    return len(password)


@task(name="http.not_a_number", public=True, max_retries=0)
def not_a_number():
    return float("nan")
