import unittest

from fee import fee


class Fees(unittest.TestCase):
    def setUp(self):
        self.debt = -1

    def test_a_debt(self):
        self.assertRaises(ValueError, fee, self.debt)

    def test_sub_tests(self):
        for amount, expected in ((159, 15), (100, 0)):
            with self.subTest(amount=amount):
                self.assertEqual(fee(amount), expected)


def test_the_subtests_fixture(subtests):
    for amount, expected in ((159, 15), (100, 0)):
        with subtests.test(amount=amount):
            assert fee(amount) == expected
