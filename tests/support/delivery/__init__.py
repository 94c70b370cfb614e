"""Settings and agents for the gate and goals."""

import pytest

pytest.register_assert_rewrite("support.delivery.story")
