#pragma once

float Step();
