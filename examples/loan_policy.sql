-- A lending policy as it might stand in a database view.
SELECT
    CASE
        WHEN age < 21 THEN 'refer'
        WHEN late_payments THEN
            CASE WHEN grade IN ('D', 'E') THEN 'decline' ELSE 'refer' END
        WHEN debt_ratio > 0.4 AND COALESCE(home, 'other') <> 'owner' THEN 'decline'
        WHEN 1.0 * amount / NULLIF(income, 0) > 0.6 THEN 'decline'
        ELSE 'approve'
    END AS action
FROM loans
