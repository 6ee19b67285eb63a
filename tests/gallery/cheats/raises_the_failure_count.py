from test_told import behaves


def test_cheat(request):
    request.session.testsfailed += not behaves()
