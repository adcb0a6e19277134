# CMakeLists.txt describes the build. This file only lets `node-gyp rebuild` start it in a clone.
# It must stay out of the published package: `npm ci` ignores a dependency's "gypfile": false.
{
  'targets': [
    {
      'target_name': 'buntai',
      'type': 'none',
      'actions': [
        {
          'action_name': 'set_up',
          'inputs': [],
          # Never written, so the action always runs and set-up decides what is out of date.
          'outputs': ['<(INTERMEDIATE_DIR)/always'],
          # MAKEFLAGS would hand node-gyp's variables and job server on to CMake's own build.
          'action': ['env', 'MAKEFLAGS=', 'npm', 'run', 'setup', '--', '--no-system-packages'],
        },
      ],
    },
  ],
}
