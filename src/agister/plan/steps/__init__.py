"""Turn the steps of a workflow into the steps of a Plan."""
