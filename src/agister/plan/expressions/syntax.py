"""Old import paths, until their users have switched."""

from agister.plan.expressions.evaluate import Text as Text
from agister.plan.expressions.evaluate import as_param as as_param
from agister.plan.expressions.evaluate import evaluate as evaluate
from agister.plan.expressions.evaluate import holds as holds
from agister.plan.expressions.evaluate import render as render
from agister.plan.expressions.evaluate import render_text as render_text
from agister.plan.expressions.parser import Expression as Expression
from agister.plan.expressions.parser import Malformed as Malformed
from agister.plan.expressions.parser import parse as parse
from agister.plan.expressions.parser import split as split
from agister.plan.expressions.parser import strings_in as strings_in
from agister.plan.expressions.references import Names as Names
from agister.plan.expressions.references import chain as chain
from agister.plan.expressions.references import field_of as field_of
from agister.plan.expressions.references import values_read as values_read
