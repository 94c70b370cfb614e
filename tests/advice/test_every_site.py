"""Each message that names a command has a case that follows it, or a stated reason why not.

To add a case, write a test in this folder, mark it `@follows("<site>")` with the site that the
failure below prints, provoke the message with `user.types`, and pass it to `user.follows`.
"""

import ast
from fnmatch import fnmatchcase
from pathlib import Path

from support.advice_sites import SOURCE, sites_in
from support.box import write

TESTS = Path(__file__).parents[1]

# Sites that advise nothing about a failure.
NO_ADVICE = (
    "common/advice.py *",  # these two spell the commands of other sites
    "reports/cards/commands.py *",
    "cli/commands/completion.py -: *",  # comments in the scripts
    "cli/commands/demo/*",  # narration
    "cli/commands/* add_arguments: *",  # help
    "cli/parser.py -: *",
    "guards/hooks/scripts.py -: *",  # the hooks' own text
    "cli/commands/goals/work.py conclude: ?",  # the command that its caller spelt
    "web/pages/goal_advice.py with_buttons: *",  # the pattern of the commands that it rewords
    "engine/exec/step.py _announce: *",  # the user's own command, for the record
)

# Sites whose advice a test of another folder follows.
FOLLOWED_ELSEWHERE = {
    "guards/instructions/reading.py _read: git lfs pull": (
        "guards/instructions/test_files.py::test_a_pointer_of_lfs_is_fetched_as_advised"
    ),
    "guards/impact/zones.py -: *": (
        "guards/impact/test_changes.py"
        "::test_the_change_is_all_since_the_merge_base_or_what_is_staged_or_named"
    ),
    "experiments/checkout/commits.py _large_file: *": (
        "experiments/checkout/test_checkout_files.py"
        "::test_a_large_file_has_its_bytes_and_one_that_was_never_fetched_is_refused"
    ),
    "experiments/checkout/commits.py _submodule: *": (
        "experiments/checkout/test_checkout_files.py"
        "::test_submodules_become_files_also_after_their_removal_and_a_missing_one_is_refused"
    ),
    "experiments/mining/* *: agister *": (
        "experiments/mining/test_mine.py"
        "::test_the_real_fix_passes_every_mined_task_and_no_work_passes_none"
    ),
    "cli/commands/experiment/run.py _conclude: *": (
        "experiments/running/test_attempts.py"
        "::test_the_cost_limit_is_shared_and_leaves_attempts_unfinished_unlike_a_variants_own"
    ),
    "operations/* *: agister serve": ("advice/test_servers.py::test_a_place_is_served_as_advised"),
    "mcp/tools/control.py _require_allowed: agister mcp": (
        "advice/test_servers.py::test_a_workflow_is_allowed_as_advised"
    ),
    "operations/control.py unpause: agister runs next": (
        "engine/test_tool_answers.py::test_an_answer_reaches_only_the_request_that_it_names"
    ),
    "cli/foreground.py _conclude: agister run": (
        "engine/forks/test_left_out.py"
        "::test_a_reuse_that_stops_in_its_forks_says_how_to_go_on_and_never_stacks"
    ),
    "web/scopes.py _lacks: *": (
        "web/test_tokens.py::test_a_token_for_runs_cannot_approve_or_stand_in_for_a_goal"
    ),
    "web/tokens.py _named: *": "web/test_tokens.py::test_a_token_is_shown_once_and_kept_nowhere",
    "guards/commits/guard.py check_config: ?": (
        "guards/commits/test_commit_names.py"
        "::test_the_next_commit_is_judged_by_what_git_would_really_use"
    ),
    "guards/hooks/install.py install: agister guard": (
        "guards/hooks/test_install.py"
        "::test_a_global_folder_is_never_written_and_the_advised_call_works"
    ),
    "guards/manifest/guard.py *: agister guard manifest": (
        "guards/manifest/test_manifest.py"
        "::test_stale_and_missing_files_are_mended_as_advised_and_staged_ones_are_judged_alone"
    ),
    "guards/manifest/sources.py document: agister check": (
        "guards/manifest/test_manifest.py::test_faulty_sources_are_named_at_their_lines"
    ),
    "delivery/gate/loop.py _usd_left: ?": (
        "delivery/gate/test_stops.py::test_one_cost_limit_covers_all_the_runs_of_a_step"
    ),
    "delivery/gate/loop.py _verify_again: ?": (
        "delivery/gate/test_hooks.py::test_a_rewrite_that_breaks_the_check_stops_the_step"
    ),
    "deliverables/formats.py require_format: pip install": (
        "install/test_extras.py::test_an_extra_is_installed_as_advised"
    ),
    "research/extract.py _guarded: pip install": (
        "install/test_extras.py::test_an_extra_is_installed_as_advised"
    ),
    "research/a2a_sdk.py load_with_sdk: pip install": (
        "install/test_extras.py::test_an_extra_is_installed_as_advised"
    ),
    "reports/otel/export.py send: pip install": (
        "install/test_extras.py::test_an_extra_is_installed_as_advised"
    ),
    "engine/steps/command_output.py lost_output: agister run": (
        "record/test_stored_secrets.py"
        "::test_a_resume_does_not_hand_on_a_redacted_output_and_its_advice_works"
    ),
    "reports/cards/advice.py reuse_in_clone: *": (
        "reports/test_card_commands.py::test_a_lost_run_goes_on_and_its_export_replays_in_a_clone"
    ),
    "reports/cards/advice.py exported: *": (
        "reports/test_card_commands.py::test_a_redacted_copy_is_read_but_not_offered_for_reuse"
    ),
    "reports/cards/advice.py live: ?": (
        "reports/test_card_commands.py::test_an_open_approval_is_on_the_card_and_can_be_answered"
    ),
    "reports/cards/advice.py advice: *": (
        "reports/test_card_commands.py::test_a_failed_run_is_read_resumed_and_then_points_to_its_successor"
    ),
}

# Sites whose advice no test can follow, and why.
NOT_FOLLOWED = {
    "experiments/checkout/shared_python.py refuse_after: ?": "downloads the project's build tools",
    "supervisor/sandbox/tool.py -: *": "changes the machine's own packages or kernel settings",
    "delivery/forge/failures.py log_in: ?": "needs a person's login at the forge",
    "runtimes/* *: claude": "needs a person's login at the provider",
    "runtimes/* *: codex login": "needs a person's login at the provider",
    "runtimes/* *: gemini": "needs a person's login at the provider",
    "runtimes/* *: opencode auth login": "needs a person's login at the provider",
    "runtimes/* *: pi": "needs a person's login at the provider",
    "runtimes/* *: vibe": "needs a person's key from the provider",
    "delivery/goals/git/worktree.py worktree_of: *": "guards a state that no command leads to",
    "worktree/objects.py read_blobs: git fsck": "git's own error about a lost object comes first",
    "operations/launcher.py forecast: agister run": "shown only after a long wait",
}


def marked_sites():
    trees = (ast.parse(path.read_text()) for path in TESTS.glob("advice/test_*.py"))
    functions = (node for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef))
    marks = (mark for function in functions for mark in function.decorator_list)
    calls = (mark for mark in marks if ast.unparse(mark).startswith("follows("))
    return [argument.value for call in calls for argument in call.args]


def test_every_site_is_accounted_for_and_every_entry_has_a_site():
    sites = sites_in(SOURCE)
    entries = [*marked_sites(), *NO_ADVICE, *FOLLOWED_ELSEWHERE, *NOT_FOLLOWED]
    matches = {
        entry: {site for site in sites if fnmatchcase(site, entry.replace("?", "[?]"))}
        for entry in entries
    }
    without_a_case = sorted(sites.difference(*matches.values()))
    assert not without_a_case, "\n".join(["these have no case:", *without_a_case])
    gone = [entry for entry, found in matches.items() if not found]
    assert not gone, "\n".join(["these are no longer in the source:", *gone])


def test_the_tests_that_are_pointed_to_exist():
    for pointer in FOLLOWED_ELSEWHERE.values():
        file, name = pointer.split("::")
        assert f"\ndef {name}(" in (TESTS / file).read_text(), pointer


def test_each_way_of_naming_a_command_is_found(tmp_path):
    source = '''
        """Run `git status`, says a docstring."""
        FIX = "run `npm ci`"
        def quoted(path):
            raise Error(f"{path} is odd; try `git worktree repair {path}`")
        def bare():
            return "see agister runs verify", "set it with git config", "git failed"
        def spelt(root, goal):
            return agister_command("goals", "retry", goal), git_command(root, "switch", "x")
        def computed(fix):
            return f"finish it or run `{fix}`"
    '''
    write(tmp_path, {"a.py": source})
    assert sites_in(tmp_path) == {
        "a.py -: npm ci",
        "a.py quoted: git worktree repair",
        "a.py bare: agister runs verify",
        "a.py bare: git config",
        "a.py spelt: agister goals retry",
        "a.py spelt: git switch",
        "a.py computed: ?",
    }
