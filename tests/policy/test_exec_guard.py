"""Which commands are plainly destructive. The tables are only read, never run."""

import random
import re
import shlex

import pytest

from agister.policy.destructive.wrappers import harm_of

DESTRUCTIVE = r"""
rm -rf x | rm -fr x | rm -r -f x | rm -Rf x | rm x -rfv | rm --recursive --force x | rm --rec x
/bin/rm -rf x | rm -rf -- --dry-run | git reset --hard | git -c a=b --git-dir x reset HEAD~ --hard
git -C x push --force | git push -f | git push -uf origin x | git push origin +main
git push --force-with-lease=main | git push origin :old | git push --delete origin x
git clean -f | git clean -xdf | git checkout -- . | git checkout . | git checkout -f main
git restore . | git restore -SW x | git branch -D x | git branch -d -f x | git stash clear
git worktree remove -f x | git filter-branch | kubectl delete pod x | kubectl -n a delete ns b
kubectl delete pod x --dry-run=none | docker rm x | docker -H h system prune | docker volume rm x
docker compose -f a.yml down -v | helm uninstall x | helm -n a delete x | terraform destroy
terraform -chdir=x apply -destroy | dd if=a of=b | mkfs.ext4 x | mkfs -t ext4 x | shred x
find . -name x -delete | find . -exec rm {} + | find . -exec sh -c 'rm -rf "$1"' _ {} ';'
apt-get -y purge x | dnf remove x | pacman -Rns x | dpkg -P x | pip3.11 uninstall x | npm rm x
python3 -m pip uninstall x | uv pip uninstall x | brew uninstall x | rsync -a --delete a b
python -c 'import shutil; shutil.rmtree("x")' | python3.12 -Ic 'from shutil import rmtree as r'
python -c 'import os; os.system("rm -rf x")' | python -c 'subprocess.run(["rm", "-rf", x])'
sudo -u root rm -rf x | env -i A=b rm -rf x | env -S 'rm -rf x' | xargs -0 -n 1 rm -rf
xargs -I{} rm -rf {} | nohup rm -rf x | timeout -s KILL 5 rm -rf x | nice -n 5 rm -rf x
nice -5 sudo -E -- env timeout 1 git reset --hard | uv run rm -rf x | bash -o pipefail -c 'rm -r x'
"""
HARMLESS = r"""
echo rm -rf x | grep "git reset --hard" x | git commit -m "rm -rf" | git push | git push -u origin x
git push -n -f | git push --force --dry-run | git clean -nf | git reset --soft HEAD~ | git reset
git checkout main | git checkout -b fix-f | git branch -d x | git restore --staged x | git stash
git -C reset log --hard | git log -- . | git stash push -m drop | git rm -rf --cached x | git
kubectl get pods | kubectl -n delete get pods | kubectl delete pod x --dry-run=client | helm list
helm uninstall x --dry-run | docker run --rm x | docker run -v a:b x down | docker compose down
terraform plan -destroy | dd if=x of=/dev/null | find . -name -delete | find . -exec cat {} +
rm x | rm -f x | rm -- -rf | rm --help -r | apt-get install remove | apt-get -s remove x
npm run remove | pip install x | python -c 'print("shutil.rmtree(x)")' | python x.py -c rmtree
sudo echo rm -rf x | xargs echo rm -rf | command -v shred | timeout 5 ls -rf | sh x.sh 'rm -rf x'
sh -c 'echo "$1"' _ 'rm -rf x' | rsync -an --delete a b | env | ls -R
"""
SCRIPTS = [
    *("true; X", "true && X", "false || X", "echo a | X", "true\nX", "X & wait", "(cd a; X)"),
    *("echo $(X)", 'echo "a $(X)"', "echo `X`", "cat <(X)", "{ X; }", "A=$(X)", "A=b X 2>&1"),
    *("if true; then X; fi", "for a in b; do X; done", ">log X", "echo a#b; X", "# it's\nX"),
    *("cat <<E\nit's\nE\nX", "eval 'X'", "true \\\n && X", "case a in a) X;; esac", "\\X"),
]
MENTIONS = [
    *("echo 'a; X'", 'echo "a && X"', "echo '$(X)'", 'echo "\\$(X)"', "true # ; X", "echo \\; X"),
    *("cat <<'E'\nX\nE", "echo $(true) X", "git commit -m 'a\nX'", "echo ';' X"),
]


def each(table):
    return [shlex.split(line) for line in re.split(r" \| |\n", table.strip())]


def in_shells(script):
    inner = ["sh", "-c", script]
    return [inner, ["/bin/bash", "-lc", script], ["sudo", "bash", "-ec", shlex.join(inner)]]


def test_destructive_commands_are_known_alone_and_in_a_shell():
    forms = [form for argv in each(DESTRUCTIVE) for form in (argv, *in_shells(shlex.join(argv)))]
    assert [argv for argv in forms if not harm_of(argv)] == []


def test_harmless_commands_raise_no_alarm():
    forms = [form for argv in each(HARMLESS) for form in (argv, *in_shells(shlex.join(argv)))]
    assert [argv for argv in forms if harm_of(argv)] == []


@pytest.mark.parametrize(("scripts", "harm"), [(SCRIPTS, "git reset --hard"), (MENTIONS, None)])
def test_a_script_counts_for_what_it_runs_and_not_for_what_it_mentions(scripts, harm):
    forms = [form for s in scripts for form in in_shells(s.replace("X", "git reset --hard"))]
    assert [argv for argv in forms if harm_of(argv) != harm] == []


def test_no_broken_script_hides_a_command_before_it():
    chance = random.Random(7)
    pieces = [*"'\"`\\()<>;&|#$ \n\r{}-a2", "$(", "<<", "sh -c ", "env -S ", "python -c ", "find "]
    for _ in range(1500):
        script = "".join(chance.choices(pieces, k=chance.randrange(12)))
        assert harm_of(["sh", "-c", script]) is None
        assert harm_of(["sh", "-c", f"rm -rf x\n{script}"]) == "rm -r"
    assert "too deeply" in harm_of(["sh", "-c", "$(" * 5000])


def test_a_refusals_token_runs_that_command_in_that_directory_only(box):
    box.files({"build/a": "1", "other/build/a": "1"})
    command = ["--", "rm", "-rf", "build"]
    refused = box.cli("exec", "--json", *command, code=3)
    assert (refused.record["status"], refused.error["class"]) == ("refused", "input")
    assert "build" not in refused.error["message"]
    confirm = ["--confirm", re.search(r"--confirm (\w+)", refused.err)[1]]
    assert "another command" in box.cli("exec", *confirm, *command, "other", code=3).err
    box.cli("exec", *confirm, "--dir", "other", *command, code=3)
    assert len(list(box.repo.rglob("a"))) == 2

    done = box.cli("exec", "--json", *confirm, *command)
    assert done.record["request"]["exec"]["confirmed"]
    assert done.json["files_changed"] == ["build/a"]
    box.cli("exec", "--permission-level", "operator", "--dir", "other", *command)
    assert list(box.repo.rglob("a")) == []


def test_the_lower_levels_run_nothing_unconfirmed(box):
    box.cli("exec", "--permission-level", "readonly", "--", "touch", "a", code=3)
    refused = box.cli("exec", "--permission-level", "safe", "--", "touch", "a", code=3)
    assert not (box.repo / "a").exists()
    token = re.search(r"--confirm (\w+)", refused.err)[1]
    box.cli("exec", "--permission-level", "safe", "--confirm", token, "--", "touch", "a")
    assert (box.repo / "a").exists()
