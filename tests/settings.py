from webapp.settings import *  # noqa: F403

SECRET_KEY = "a key for tests"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
