from tests.remote.fixtures import no_real_credentials, sshd  # noqa: F401
