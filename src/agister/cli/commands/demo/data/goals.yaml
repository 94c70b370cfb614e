# The repository of `agister demo goals`, its goals, and what the scripted agent does in each round.
files:
  .gitignore: |
    __pycache__/
  README.md: |
    # Pages
  pages.py: |
    def page_count(items, size):
        return len(items) // size
  test_pages.py: |
    import unittest

    from pages import page_count


    class PagesTest(unittest.TestCase):
        def test_full_pages(self):
            self.assertEqual(page_count("abcd", 2), 2)
# These scenes play whatever the rounds below leave out, as after a decline.
script:
  plan:
    - answer: {summary: One step., checklist: [Note the request]}
  implement:
    - write: {NOTES.md: "A script cannot follow a request.\n"}
      answer: {summary: Noted., items: {"*": {outcome: done, evidence: Noted.}}}
  quality:
    - answer: {summary: The change does what was asked., verdict: pass, findings: []}
  governance:
    - answer: {summary: "It stays within the request, and adds no dependency.", verdict: pass, findings: []}
goals:
  - request: Keep the last page when it is not full
    rounds:
      - item: Round the number of pages up
        write:
          pages.py: |
            def page_count(items, size):
                return (len(items) + size - 1) // size
  - request: Add slug(title), for use in a URL
    rounds:
      - item: Join the title's words with hyphens, in lower case
        write:
          slugs.py: |
            def slug(title):
                return "-".join(title.lower().split())
        quality:
          summary: One case is wrong.
          verdict: fail
          findings:
            - title: Punctuation stays in the slug
              file: slugs.py
              evidence: slug("Why not?") gives "why-not?", and the question mark starts a query.
      - item: Keep only letters and digits, and test it
        write:
          slugs.py: |
            import re


            def slug(title):
                return "-".join(re.findall(r"\w+", title.lower()))
          test_slugs.py: |
            import unittest

            from slugs import slug


            class SlugTest(unittest.TestCase):
                def test_punctuation_is_dropped(self):
                    self.assertEqual(slug("Why not?"), "why-not")
  - request: Say in the README how to run the tests
    rounds:
      - item: Name the test command in README.md
        write:
          README.md: |
            # Pages

            Run the tests with `python3 -m unittest`.
