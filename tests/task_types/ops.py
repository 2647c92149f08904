from taskhub import task


@task(name="ops_login", secret=["password"])
def login(user: str, password: str):
    return user
