from pytest_xcb.cli.main import main

raise SystemExit(main())
