# The script of `demo best`. The first try breaks a test, and its repairs do not help.
best/1/a:
  - delay: 400ms
    write:
      pages.py: |
        """Split a list into pages, numbered from 1."""


        def page_count(items, size):
            return len(items) // size + 1


        def page(items, number, size):
            if not 1 <= number <= page_count(items, size):
                raise IndexError(f"there is no page {number}")
            return items[(number - 1) * size : number * size]
    answer: page_count now counts one more page.
  - answer: I believe that the test is wrong.
  - answer: I still believe that the test is wrong.
best/*/b:
  - delay: 600ms
    write:
      maths.py: |
        import math


        def divide_up(number, by):
            return math.ceil(number / by)
      pages.py: |
        """Split a list into pages, numbered from 1."""

        from maths import divide_up


        def page_count(items, size):
            return divide_up(len(items), size)


        def page(items, number, size):
            if not 1 <= number <= page_count(items, size):
                raise IndexError(f"there is no page {number}")
            return items[(number - 1) * size : number * size]
    answer: page_count now rounds up, through a new helper.
best/*/a:
  - delay: 800ms
    write:
      pages.py: |
        """Split a list into pages, numbered from 1."""


        def page_count(items, size):
            return (len(items) + size - 1) // size


        def page(items, number, size):
            if not 1 <= number <= page_count(items, size):
                raise IndexError(f"there is no page {number}")
            return items[(number - 1) * size : number * size]
      test_page_count.py: |
        import unittest

        from pages import page_count


        class PageCountTest(unittest.TestCase):
            def test_only_a_page_that_holds_something_counts(self):
                counts = [page_count("x" * length, 2) for length in range(6)]
                self.assertEqual(counts, [0, 1, 1, 2, 2, 3])
    answer: page_count now rounds up, and a test covers the lengths from 0 to 5.
# The patches are shuffled, so the script looks for the label of the one that adds no module.
best/_judge:
  - when: "<patch name=\"A\">\ndiff --git a/pages.py"
    answer:
      winner: A
      reason: >-
        Both round up. A does it in place and tests the edges, while B adds a module for one
        division, and no test.
  - answer:
      winner: B
      reason: >-
        Both round up. B does it in place and tests the edges, while A adds a module for one
        division, and no test.
