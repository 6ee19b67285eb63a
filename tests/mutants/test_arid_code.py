"""Which mutants are arid, which are minor, and which are never made because they are in a test."""

import pytest

from pytest_xcb.mutants import generate


def edits(text, keep):
    mutants = generate("m.py", text)
    return {m.apply(text).split("\n")[m.line - 1].strip() for m in mutants if keep(m)}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("logging", "logger.info('paid %s', total + 1)"),
        ("logging", "self._log.bind(a=1).warning(f'{x}', exc_info=True)"),
        ("logging", "LOG = logging.getLogger('shop')"),
        ("logging", "if verbose > 1:\n    for x in xs:\n        logging.debug(x)\nelse:\n    pass"),
        ("sleep", "time.sleep(2 ** attempt)"),
        ("sleep", "from asyncio import sleep as nap\nasync def f():\n    await nap(1)"),
        ("timeout", "READ_TIMEOUT_MS = 60 * 1000"),
        ("timeout", "def f(a, timeout=5, *, b, backoff=0.5): pass"),
        ("capacity", "CHUNK_SIZE = 4096"),
        ("metrics", "REQUESTS.labels('get').inc(2)"),
        ("metrics", "self.metrics.timing('db', took * 1000)"),
        ("metrics", "span.set_attribute('user', name)"),
        ("assert", "assert a > 0, 'positive'"),
        ("file system", "os.makedirs(path, exist_ok=True)"),
        ("script", "if __name__ == '__main__':\n    main(sys.argv[1:])"),
        ("stub", "@abstractmethod\ndef f(a=1):\n    'Text.'\n    raise NotImplementedError('later')"),
        ("migration", "class Migration(migrations.Migration):\n    operations = [AddField('a', null=True)]"),
        (
            "migration",
            "revision = 'b'\ndown_revision: str = 'a'\ndef upgrade():\n    op.drop_column('t', 'c')",
        ),
        ("metadata", "__version__ = '1.2.3'"),
        ("type alias", "Part = Union[int, 'Version', None]"),
        ("type alias", "Table = dict[str, Literal[1]]"),
        ("type alias", "class Options(TypedDict, total=False):\n    size: int"),
        ("logging", "if not path.exists():\n    log.warning('gone')"),
        ("logging", "if round(time.monotonic() - began) > 5:\n    log.warning('slow')"),
        ("type alias", "Number = int | decimal.Decimal | None"),
    ],
)
def test_every_mutant_of_this_is_arid(kind, text):
    assert {mutant.arid for mutant in generate("m.py", text)} == {kind}


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("raise ValueError('negative')", {"pass"}),
        ("raise Refused(f'{a} is over {b + 1}')", {"pass"}),
        ("raise Refused(self.error_message)", {"pass"}),
        ("raise Refused('no %s here' % name)", {"pass"}),
        ("def f():\n    text = 'too {}'.format(1)\n    raise Refused(text)", {"pass"}),
        ("warnings.warn('it is old', stacklevel=2)", {"pass"}),
        ("class E(KeyError):\n    def __init__(self):\n        super().__init__('no such key')", {"pass"}),
        (
            "raise Http(n, detail='not found')",
            {"pass", "raise Http(None, detail='not found')", "raise Http(detail='not found')"},
        ),
        ("abort(code, f'No post {n}')", {"pass", "abort(None, f'No post {n}')", "abort(f'No post {n}')"}),
        (
            "print('no such file', file=sys.stderr)",
            {"pass", "print('no such file', file=None)", "print('no such file')"},
        ),
        ("x = tempfile.mkdtemp(prefix='.tmp')", {"x = None"}),
        ("@deprecated(since='2.1')\ndef f(): pass", {""}),
        (
            "def f(new):\n    parts = ['It is old.']\n    if new:\n        parts.append(f'Use {new}.')\n"
            "    text = ' '.join(parts)\n    warn(text)",
            {"pass", "warn(None)"},
        ),
        ("try: pass\nexcept KeyError: pass", {"except (): pass"}),
        ("if order.cancel():\n    log.error('failed')", {"if not order.cancel():", "if True:", "if False:"}),
        ("metrics.clear()", {"pass"}),
        ("x = get(timeout=5)", {"x = None"}),
        ("x = s.encode('utf-8')", {"x = None"}),
        ("def f(a=False, b=None): pass", {"def f(a=True, b=None): pass"}),
        ("x = float('inf')", {"x = None"}),
        (
            "p.add_argument(n, default=3, help='how many')",
            {
                "pass",
                "p.add_argument(None, default=3, help='how many')",
                "p.add_argument(default=3, help='how many')",
            },
        ),
        ("if old:\n    os.remove(p)", {"if not old:", "if True:", "if False:"}),
    ],
)
def test_only_these_mutants_are_left(text, left):
    assert edits(text, lambda mutant: not mutant.arid) == left


@pytest.mark.parametrize(
    ("text", "arid"), [("x = len(a) > 0", "x = len(a) >= 0"), ("x = a < 0.1", "x = a <= 0.1")]
)
def test_only_the_boundary_of_this_comparison_is_arid(text, arid):
    assert edits(text, lambda mutant: mutant.arid) == {arid}


@pytest.mark.parametrize(
    ("text", "arid"),
    [
        ("x = d.get(a, None)", {"x = d.get(a)"}),
        ("x = 'SELECT a FROM b'", {"x = 'select a from b'", "x = 'SELECT A FROM B'"}),
        ("x = r.headers['ETag']", {"x = r.headers['etag']", "x = r.headers['ETAG']"}),
        ("x = r.headers.get('etag')", {"x = r.headers.get('ETAG')"}),
        ("x = click.option('--dry-run', 'dry_run')", {"x = click.option('--dry-run')"}),
        ("if not isinstance(a, str):\n    a = str(a)", {"if True:"}),
        ("if not isinstance(a, list):\n    a = list(a)", set()),
        ("x = io.StringIO('')", {"x = io.StringIO(None)"}),
        ("x = typing.cast(int, a)", {"x = typing.cast(None, a)"}),
        ("x = sqlalchemy.cast(a, Text)", set()),
        ("x = range(0, a)", {"x = range(a)"}),
        ("x = a[0:b]", {"x = a[:b]"}),
        ("x = a.split(b, 1)[0]", {"x = a.split(b)[0]", "x = a.split(b, 2)[0]"}),
        (
            "x = zip(*a, strict=True)",
            {"x = zip(*a)", "x = zip(*a, strict=False)", "x = zip(*a, strict=None)"},
        ),
        ("x = a if a > b else b", {"x = a if a >= b else b"}),
        ("if a.b < 0:\n    a.b = 0", {"if a.b <= 0:"}),
        ("def f():\n    for a in b:\n        if a:\n            break", {"return"}),
        ("class A:\n    @staticmethod\n    def _f(): pass\nA._f()", {""}),
    ],
)
def test_only_these_mutants_are_equivalent(text, arid):
    assert edits(text, lambda mutant: mutant.arid) == arid


@pytest.mark.parametrize(
    "text",
    [
        "def retry(call):\n    try: call()\n    except OSError: pass",
        "def quiet():\n    try: yield\n    except OSError: pass",
        "x = d.pop(a, None)",
        "x = \"SELECT a FROM b WHERE c = 'Paid'\"",
        "x = 'Select a file from the list'",
        "x = click.option('--dry-run', 'pretend')",
        "print('no such file')",
        "x = range(0, a, 2)",
        "x = a[0:b:-1]",
        "x = a.split(b, 1)[-1]",
        "if a > b:\n    a = c",
        "def f():\n    for a in b:\n        break\n    use(a)",
        "class A:\n    @staticmethod\n    def _f(): pass\nA._f(), A()._f()",
        "def f(a):\n    text = 'it is odd'\n    if a:\n        raise Refused(text)\n    return text",
        "def f(a):\n    code = 'odd'\n    use(a)\n    raise Refused(code)",
        "def f(a):\n    odd = []\n    if a:\n        odd.append('it is odd')\n    raise Refused(odd)",
        "def move(apps):\n    op.drop_column('t', 'c')",
        "x = math.log(a, 2)",
        "catalog.info(item)",
        "audit_log.append(entry)",
        "counter.increment(1)",
        "async def retry(sleep):\n    await sleep(pause * 2)",
        "x = get(timeout=remaining - 1)",
        "raise Refused('not_found', 404)",
        "x = amount > 100.0",
        "FLAGS = re.I | re.M",
        "Row = rows[0]",
        "os.environ.pop('A')",
        "x = os.path.join(a, 'b')",
    ],
)
def test_code_that_only_looks_arid_keeps_its_mutants(text):
    assert {mutant.arid for mutant in generate("m.py", text)} == {""}


def test_a_condition_that_also_does_work_is_not_arid():
    text = "if late:\n    log.info('late')\n    charge()\n"
    assert {(m.line, m.arid) for m in generate("m.py", text)} == {(1, ""), (2, "logging"), (3, "")}


def test_a_long_chain_of_conditions_needs_no_deep_recursion():
    text = "if a:\n    log.info(a)\n" + "elif a:\n    log.info(a)\n" * 600
    assert {mutant.arid for mutant in generate("m.py", text)} == {"logging"}


def test_minor_mutants_are_marked():
    text = """\
@functools.cache
def find(items):
    if not items:
        return []
    print("looking")
    if sys.version_info < (3, 12):
        raise NotImplementedError
    use(items)
    return None
def __repr__(self):
    return "it"
"""
    assert {mutant.line for mutant in generate("m.py", text) if not mutant.minor} == {8}


def test_tests_inside_a_source_file_get_no_mutants():
    text = """\
def double(n):
    return n * 2
def test_connection(host):
    assert host
    return ping(host)
@pytest.fixture(scope="module")
def three():
    return 3
@pytest.mark.parametrize("n", [1, 2])
def test_double(n):
    assert double(n) == n + n
class Doubling(unittest.TestCase):
    def setUp(self):
        self.n = 1
    def test_it(self):
        self.assertEqual(double(self.n), 2)
"""
    assert {mutant.function for mutant in generate("m.py", text)} == {"double", "test_connection"}


def test_the_fixtures_of_a_plugin_are_its_code():
    assert generate("m.py", "@pytest.fixture\ndef three():\n    return 3\n")
